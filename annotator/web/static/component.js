// What Streamlit runs. It is loaded from a blob, so the screens come from their own route.

export default function ({ parentElement: root, data }) {
  // Streamlit calls this again on a rerun, with no clean-up in between.
  root.closing ??= new AbortController();
  if (!root.opened) {
    root.opened = true;
    const { signal } = root.closing;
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
