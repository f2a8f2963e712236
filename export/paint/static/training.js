// The Train button, its progress, and the model's answers on the pictures that were not painted.
import { ask, byId, element, say } from "/static/page.js";

async function follow(body) {
  try {
    show(await (await ask("training", body)).json());
  } catch (error) {
    byId("train").disabled = false;
    say("stage", error.message, true);
  }
}

function show(training) {
  if (!training) return;
  const { running, problem, stage, share_done, said, tried } = training;
  byId("train").disabled = running;
  byId("progress").hidden = !running;
  if (share_done === null) byId("progress").removeAttribute("value");
  else byId("progress").value = share_done;
  say("stage", problem ?? (running ? `${stage}…` : ""), Boolean(problem));
  byId("result").hidden = running || Boolean(problem);
  say("said", said.join("\n"));
  byId("tried").replaceChildren(
    ...tried.map(({ key, name, caption }) =>
      element("a", { href: `#${key}`, onclick: () => scrollTo(0, 0) }, element("img", { src: `training/${key}.jpg?${Date.now()}`, alt: "" }), `${name}. ${caption}`),
    ),
  );
  if (running) setTimeout(follow, 500);
}

byId("train").onclick = () => follow({});
follow();
