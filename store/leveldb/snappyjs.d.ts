declare module 'snappyjs' {
  const snappy: { uncompress(compressed: Buffer): Buffer };
  export default snappy;
}
