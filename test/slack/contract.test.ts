import { contract } from '../platforms/contract.ts';
import { slackRig } from './rig.ts';

contract('Slack', slackRig);
