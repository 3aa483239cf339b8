// Takes a page off the screen once its reader has signed out or been shut out. The server refuses their
// requests in any case, but browsers keep pages in other tabs and, despite no-store, in the history.

(() => {
  const { person, state, signIn, home } = document.currentScript.dataset;
  const tabs = new BroadcastChannel("account");
  const page = document.documentElement;
  let leaving = false;

  function leave(address) {
    page.hidden = leaving = true;
    for (const form of document.forms) form.reset();
    location.replace(address);
  }

  async function check() {
    let now;
    try {
      now = await (await fetch(state)).json();
    } catch {
      // The server or the database is down. What is on the screen may be the only copy of a note.
      return;
    }
    const typing = [...document.querySelectorAll("textarea")].some((box) => box.value);
    if (now.person === person) {
      for (const field of document.getElementsByName("csrf")) field.value = now.csrf;
    } else if (!(now.expired && typing)) {
      leave(now.person ? home : signIn);
    }
  }

  // Tell the other tabs that somebody has signed in or out.
  tabs.postMessage(person);
  if (!person) return;

  // An entry in the history belongs to whoever opened it, since its address may hold their search.
  if ((history.state?.person ?? person) !== person) return leave(home);
  history.replaceState({ ...history.state, person }, "");

  tabs.onmessage = (message) => message.data !== person && check();
  addEventListener("pagehide", () => (page.hidden = true));
  addEventListener("pageshow", async (event) => {
    if (!event.persisted) return;
    await check();
    page.hidden = leaving;
  });
  document.addEventListener("visibilitychange", () => document.hidden || check());
  addEventListener("focus", check);
  setInterval(() => document.hidden || check(), 60_000);
})();
