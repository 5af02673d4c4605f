import { contract } from '../platforms/contract.ts';
import { matrixRig } from './rig.ts';

contract('Matrix', matrixRig);
