// A button with `data-post` makes a change, and then loads the page again, or goes to `data-then`.
import { ask, say } from "./page.js";

document.addEventListener("click", async ({ target }) => {
  const { post, body, then, confirm: question } = target.dataset;
  if (!post || (question && !confirm(question))) return;
  try {
    await ask(post, JSON.parse(body ?? "{}"));
    if (then) location.assign(then);
    else location.reload();
  } catch (error) {
    say("outcome", error.message, true);
  }
});
