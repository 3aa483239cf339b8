// Conveniences only: every page works without this file.

for (const button of document.querySelectorAll("[data-print]")) {
  button.hidden = false;
  button.addEventListener("click", () => window.print());
}

// Going back to a form that was sent brings its text back. With its old key too, it is not saved twice.
for (const field of document.getElementsByName("form_key")) {
  const returned = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  if (returned && history.state?.formKey) field.value = history.state.formKey;
  history.replaceState({ ...history.state, formKey: field.value }, "");
}

// On a phone the filters stay folded, to leave the first screen to the students.
if (matchMedia("(min-width: 56rem)").matches) {
  for (const details of document.querySelectorAll("[data-open-when-wide]")) details.open = true;
}

// The table follows the filters as they are chosen, so that the screen and a download always agree.
for (const form of document.querySelectorAll("[data-live]")) {
  let pause, latest;

  async function refresh() {
    const chosen = [...new FormData(form)].filter(([, value]) => value);
    const address = (latest = `${form.action}?${new URLSearchParams(chosen)}`);
    const response = await fetch(address).catch(() => null);
    const page = new DOMParser().parseFromString(response ? await response.text() : "", "text/html");
    if (address !== latest) return;
    // The server has something else to say, such as that the sign-in has ended.
    if (!page.getElementById("results")) return form.submit();
    for (const id of ["tabs", "total", "results"]) {
      document.getElementById(id)?.replaceChildren(...page.getElementById(id).childNodes);
    }
    history.replaceState(history.state, "", address);
  }

  form.addEventListener("input", (event) => {
    clearTimeout(pause);
    pause = setTimeout(refresh, event.target.type === "search" ? 350 : 0);
  });
  form.addEventListener("submit", (event) => event.submitter?.hasAttribute("formaction") || clearTimeout(pause));
}
