// The part of the build that tsc does not do.
import { chmodSync, cpSync } from 'node:fs';

cpSync('adapters/python/interpreter.py', 'dist/adapters/python/interpreter.py');
chmodSync('dist/cli/main.js', 0o755);
