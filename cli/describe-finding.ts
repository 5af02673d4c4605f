import type { Finding } from '../protocol/operator.ts';
import { indent } from './output.ts';

export const describeFinding = ({ problem, fix }: Finding): string =>
  indent(fix === undefined ? problem : `${problem}\nFix: ${fix}`, '         ');
