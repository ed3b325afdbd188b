// Puts the page together. The address presets it: #lang=zh&theme=dark&sample=q017.
function drawPage() {
  document.title = `${run.scenario_name} · ${worded(data.headline.text)}`;
  const sections = [
    isScored && scoresSection(),
    // What a change broke comes before the weaknesses that were there already.
    ...(isWorse ? baselineSections() : []),
    ...(isScored ? [figuresSection("expectations"), figuresSection("app"), adviceSection(), documentsSection(), groupsSection()] : []),
    ...(isWorse ? [] : baselineSections()),
    overrulesSection(),
    samples.length > 0 && samplesSection(),
    detailsSection(),
  ].filter(Boolean);
  showPage([verdictPanel(), notices()], sections, ({ id }) => goTo(id), drawPage);
}

function followAddress() {
  const hasOtherFilters = readFilters();
  const id = preset("sample");
  // Drawing the page again would lose the reader's place and focus.
  if (followLooks()) {
    drawer.close();
    drawPage();
  } else if (hasOtherFilters) document.getElementById("samples")?.replaceWith(samplesSection());
  openLinkedSample(id);
}

onNavigation(followAddress);
followAddress();
