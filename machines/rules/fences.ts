const FENCE = /^[ \t]*(`{3,}(?=[^`]*$)|~{3,})(.*)$/s;

export interface Fence {
  mark: string;
  bare: boolean;
}

export function fenceOf(line: string): Fence | undefined {
  const [, mark, rest = ''] = FENCE.exec(line) ?? [];
  return mark ? { mark, bare: rest.trim() === '' } : undefined;
}

export const closes = (fence: Fence | undefined, { mark }: Fence): boolean =>
  fence?.bare === true && fence.mark.startsWith(mark);
