import { contract } from '../platforms/contract.ts';
import { discordRig } from './rig.ts';

contract('Discord', discordRig);
