// The form works without this script, which adds the countdown, the keys and the outcome from other tabs.
// Only the server reports an outcome: a failed request or an expired countdown proves nothing about the call.
const RETRY_DELAY_MILLISECONDS = 1000;
const MAX_FAILURES_AFTER_DEADLINE = 3;
const form = document.querySelector("form");
const denyButton = document.querySelector("#deny");
const explanation = document.querySelector("#explanation");
const countdownTimer = setInterval(updateCountdown, 250);
let deadline = Date.now() + Number(form.dataset.remainingMilliseconds);
let pollController = new AbortController();
let isSubmitting = false;

function updateCountdown() {
  const remainingMilliseconds = Math.max(0, deadline - Date.now());
  const seconds = Math.ceil(remainingMilliseconds / 1000);
  form.querySelector("#countdown").textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  form.querySelector("progress").value = remainingMilliseconds;
}

function renderStatus(status) {
  if (!form.isConnected) return;
  document.body.dataset.state = status.state;
  document.title = status.title;
  document.querySelector("h1").textContent = status.heading;
  explanation.textContent = status.explanation;
  form.querySelector("#connection-error").textContent = "";
  deadline = Date.now() + status.remaining_milliseconds;
  if (status.state === "waiting") return;
  clearInterval(countdownTimer);
  form.remove();
  scrollTo(0, 0);
}

function renderConnectionError(message) {
  if (!form.isConnected) return;
  document.body.dataset.state = "disconnected";
  explanation.textContent = "The call may still be waiting, have been answered elsewhere, or have ended.";
  form.querySelector("#connection-error").textContent = message;
}

// Returns the server's status, or null if the request fails.
function fetchStatus(url, options) {
  return fetch(url, { ...options, headers: { Accept: "application/json" } })
    .then((response) => response.json())
    .catch(() => null);
}

// The server holds a request to /outcome until there is one, so every open tab receives it before tagout exits.
async function pollStatus() {
  let failuresAfterDeadline = 0;
  while (form.isConnected && failuresAfterDeadline < MAX_FAILURES_AFTER_DEADLINE) {
    const isConnected = document.body.dataset.state === "waiting";
    pollController = new AbortController();
    const { signal } = pollController;
    const status = await fetchStatus(`${form.dataset.page}/${isConnected ? "outcome" : "status"}`, { signal });
    if (status) {
      renderStatus(status);
      failuresAfterDeadline = 0;
      continue;
    }
    if (isConnected && !signal.aborted) renderConnectionError("No connection. Retrying…");
    if (Date.now() > deadline) failuresAfterDeadline++;
    await new Promise((resolve) => setTimeout(resolve, RETRY_DELAY_MILLISECONDS));
  }
  renderStatus({
    state: "unknown",
    title: `Outcome unknown: ${document.title}`,
    heading: "Outcome unknown",
    explanation: "This page lost its connection, and the time to answer is over. The log (tagout log) has any answer.",
  });
}

async function submitDecision(event) {
  event.preventDefault();
  if (isSubmitting) return;
  isSubmitting = true;
  // A browser opens at most six connections to a server, and each tab's poll holds one.
  pollController.abort();
  const status = await fetchStatus(event.submitter.getAttribute("formaction") ?? form.action, { method: "POST" });
  isSubmitting = false;
  if (status) renderStatus(status);
  else renderConnectionError("Your answer was not confirmed.");
}

function handleKey(event) {
  if (event.key === "Escape" && event.type === "keydown" && form.isConnected) denyButton.click();
  // Deny has the initial focus, and Space would activate it.
  if (event.key === " " && event.target === denyButton) {
    event.preventDefault();
    if (event.type === "keydown") scrollBy(0, (event.shiftKey ? -0.8 : 0.8) * (innerHeight - form.offsetHeight));
  }
}

// The link that opened the browser works once, so a reload needs the page's own.
history.replaceState(null, "", form.dataset.page);
form.addEventListener("submit", submitDecision);
addEventListener("keydown", handleKey);
addEventListener("keyup", handleKey);
for (const time of document.querySelectorAll("time[datetime]")) {
  time.textContent = new Date(time.dateTime).toLocaleTimeString();
}
for (const listing of document.querySelectorAll(".listing")) {
  listing.scrollTop = (listing.querySelector("mark")?.offsetTop ?? 0) - listing.clientHeight / 2;
}
denyButton.focus({ preventScroll: true });
updateCountdown();
pollStatus();
