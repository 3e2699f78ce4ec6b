/** A file in the `dist` folder of `@earendil-works/pi-coding-agent`, which the builder resolves. */
declare module "pi:*";
