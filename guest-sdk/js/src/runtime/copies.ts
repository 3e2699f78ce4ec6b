/** The Pi layer has values that can be copied without being read, which the Node layer knows nothing of. */
export const copies: { atOnce?: (value: unknown) => object | undefined } = {};
