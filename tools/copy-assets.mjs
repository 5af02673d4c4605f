// The part of the build that tsc does not do.
import { chmodSync, cpSync } from 'node:fs';

cpSync('actors/python/interpreter.py', 'dist/actors/python/interpreter.py');
chmodSync('dist/cli/main.js', 0o755);
