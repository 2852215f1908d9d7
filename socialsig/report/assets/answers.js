// The saved answers and replies, with evidence that plays.

/** The served page sets this, to add a way to rate. */
let ratingOf = () => "";

function evidenceButton(item) {
  const cue = cuesById.get(item.id);
  const play = () => {
    select(cue, item.start);
    playCue(cue ?? item);
  };
  const gone = cue ? "" : element("em", "muted", " (no longer in the timeline)");
  return lineButton(item, `evidence ${cue?.row === "absence" ? "absent" : ""}`, play, item.text || spelled(item.kind), gone);
}

function answerArticle(saved) {
  const by = saved.is_reply ? "A reply drafted by" : saved.answerable ? "Answered by" : "Not answerable from this recording, according to";
  const texts = [element("h3", "", saved.question), element("p", "", saved.answer)].map((made) => Object.assign(made, { dir: "auto" }));
  const note = element("p", "muted", `${by} ${saved.model || "socialsig"}.${saved.evidence.length ? " Check it against the evidence." : ""}`);
  const outdated = saved.outdated ? element("p", "outdated", `Outdated. ${saved.outdated}`) : "";
  return element("article", "answer", ...texts, outdated, note, ...saved.evidence.map(evidenceButton), ratingOf(saved));
}

on("data", () =>
  unlessTyping($("saved-answers"), () => {
    $("saved-answers").replaceChildren(...data.answers.map(answerArticle));
    $("no-answers").hidden = data.answers.length > 0;
    $("answer-count").textContent = data.answers.length || "";
  }),
);
