/** The text that is both read and run, so that the reader and Python agree on where each line ends. */
export const cleanSource = (code: string): string => code.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
