// A scenario's judge, answering model and dataset model, and applying a profile as any of them.
import { action, address, ask, fill, judgeName, notice, outlet, undoButton } from "./console-parts.js";
import { h, part, say } from "./shared.js";

// What a role can be set to with no profile. No profile has a name that starts with a space.
const BUILT_IN = " built-in";

let appliedJustNow;

export async function modelsSection(scenario, redraw) {
  const messages = outlet();
  fill(messages, appliedJustNow);
  appliedJustNow = undefined;
  const profiles = await ask("GET", "profiles").catch((error) => {
    fill(messages, notice("error", error.message));
    return [];
  });
  const { path, revision, models, generation, undoable } = scenario;

  function modelRow(use, model, endpoint) {
    const role = say(use === "dataset" ? "datasetModel" : use);
    const choice = h("select", { id: `profile-for-${use}`, "data-kept": "", "aria-label": say("profileFor", role), required: "" },
      h("option", { value: "" }, say("chooseProfile")),
      profiles.map(({ name }) => h("option", { value: name }, name)),
      h("option", { value: BUILT_IN }, say(use === "answering" ? "appsOwnModel" : "lexicalChoice")));
    const onsubmit = action(messages, async () => {
      const profile = profiles.find(({ name }) => name === choice.value);
      const chosen = profile && { name: profile.name, profile_revision: profile.revision };
      const { patched } = await ask("POST", "profiles/apply", { ...chosen, use, path, revision });
      const fields = Object.keys(patched).join(say("separator"));
      appliedJustNow = [
        notice("passed", fields ? say("savedFields", fields, path) : say("alreadyApplied")),
        "judge.base_url" in patched && [
          models.embeddings_follow_judge && notice("warn", say("embeddingsFollow")),
          models.has_judge_extras && notice("warn", say("extrasStay")),
        ],
        "generation.base_url" in patched && generation.has_extras && notice("warn", say("generationExtrasStay")),
      ];
      await redraw();
    });
    return h("li.model",
      h(".names", h("small", role), h("b", model ?? say("notSet")), endpoint && h("code.muted", endpoint)),
      !profiles.length && h("a.link", { href: address("profiles") }, say("addProfile")),
      h("form.actions", { onsubmit }, choice, h("button.button", { id: `apply-${use}`, "aria-label": say("applyAs", role) }, say("apply"))));
  }

  return part("models", null,
    h("ul.panel.rows",
      models && modelRow("judge", judgeName(scenario), models.judge_endpoint),
      models?.takes_answering_model && modelRow("answering", models.answering_model),
      models?.is_python_app && !models.takes_answering_model && !scenario.app_problem
        && h("li.model", h(".names", h("small", say("answering")), h("span.muted", say("takesNoModel")))),
      generation && modelRow("dataset", generation.model, generation.endpoint)),
    h(".notices", models?.forced_judge && notice("warn", say("judgeForced", models.forced_judge))),
    messages,
    undoable?.fields.some((field) => !field.endsWith("_weights"))
      && h(".actions.undo", undoButton(scenario, messages, redraw), h("small", undoable.fields.join(say("separator")))));
}
