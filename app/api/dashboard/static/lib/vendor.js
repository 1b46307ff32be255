// The vendored libraries, as a module. Their own modules would need an inline import map.

const { htm, preact, preactHooks } = window;

export const html = htm.bind(preact.h);
export const { createContext, render } = preact;
export const { useContext, useEffect, useErrorBoundary, useId, useMemo, useRef, useState } =
  preactHooks;
export const { uPlot } = window;
