import { contract } from '../platforms/contract.ts';
import { telegramRig } from './rig.ts';

contract('Telegram', telegramRig);
