// The Streamlit component that mounts a screen. It runs from a blob, so screens load from /desk/.

/** Streamlit covers the page when its websocket drops. The desk works on, and says so itself. */
function dismissStreamlitsDialogs(signal) {
  const dismiss = () => document.querySelector('.stDialog button[aria-label="Close"]')?.click();
  const observer = new MutationObserver(dismiss);
  observer.observe(document.body, { childList: true });
  signal.addEventListener("abort", () => observer.disconnect());
  dismiss();
}

export default function ({ parentElement: root, data }) {
  // Streamlit calls this again on a rerun, with no clean-up in between.
  root.closing ??= new AbortController();
  if (!root.opened) {
    root.opened = true;
    const { signal } = root.closing;
    dismissStreamlitsDialogs(signal);
    import(`${location.origin}/desk/${data.screen}.js`).then(({ default: Screen }) => {
      if (!signal.aborted) root.append(new Screen(data, signal).element);
    });
  }
  return () => {
    root.closing.abort();
    root.querySelector(".screen")?.remove();
    root.closing = root.opened = undefined;
  };
}
