/** No answer came that tells what happened. Unless `neverSent`, the request may have taken effect. */
export class NoAnswer extends Error {
  constructor(
    message: string,
    readonly neverSent = false,
  ) {
    super(message);
  }
}
