// A scenario counts only if this extension, which does nothing, gives another trace.
export default function () {}
