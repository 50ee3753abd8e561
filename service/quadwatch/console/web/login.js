const form = document.querySelector("form");
const error = form.querySelector(".error");

if (location.search === "?expired") {
  error.textContent = "That link has been used, or has expired.";
  history.replaceState(null, "", location.pathname + location.hash);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    const answer = await fetch("login", {
      method: "POST",
      headers: { "Content-Type": "application/json", "X-Quadwatch-Console": "1" },
      body: JSON.stringify({ token: form.token.value }),
    });
    if (answer.ok) location.reload(); // the address still names the page that was asked for
    else error.textContent = (await answer.json()).detail;
  } catch {
    error.textContent = "The gateway does not answer.";
  }
});
