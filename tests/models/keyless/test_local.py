"""The `local` judge and embeddings: the queue in front of a model, and the real models."""

import asyncio
import threading
from importlib.util import find_spec

import pytest
from support.models import local_models  # noqa: F401
from support.project import good, scores_of

from pytest_ragweights.core.errors import JudgeError, JudgeStoppedError
from pytest_ragweights.models.keyless import local
from pytest_ragweights.models.keyless.local import Batcher
from pytest_ragweights.models.keyless.local_models import Inference
from pytest_ragweights.models.probe import probe

# Not imported here: it adds an import hook, which pytester removes when the importing test ends.
has_extra = pytest.mark.skipif(not find_spec("sentence_transformers"), reason="needs the extra `local`")
real = pytest.mark.usefixtures("local_models")
MANUAL = "Alice Moreau designed the kettle in Lyon. Its lid locks shut. The bicycle costs very little."


def findings(statements, text, model=None):
    return asyncio.run(local.LocalChecker(model).supports(statements, [text]))


@has_extra
def test_a_model_loads_once_and_gets_batches_across_samples_and_scenarios(project, monkeypatch):
    loads, batches = [], []

    def loader(answer):
        def load(name):
            loads.append(name)
            return lambda batch: batches.append(batch) or [answer] * len(batch)

        return load

    monkeypatch.setattr(local, "EntailmentModel", loader(Inference(1, 0)))
    monkeypatch.setattr(local, "EmbeddingModel", loader([1.0, 0.0]))
    monkeypatch.setattr(local, "_entailment_models", {})
    monkeypatch.setattr(local, "_embedding_models", {})
    for name, numbers in (("first", range(20)), ("second", range(20, 40))):
        rows = [good(n, answer=f"Kettle {n} boils.") for n in numbers]
        metrics = ["faithfulness", "semantic_similarity"]
        project.scenario(name, rows, metrics=metrics, judge_model="local", embedding_model="local")
    project.run().assert_outcomes(passed=42)
    assert sorted(loads) == [local.DEFAULT_ENTAILMENT_MODEL, local.DEFAULT_EMBEDDING_MODEL]
    pairs = [batch for batch in batches if isinstance(batch[0], tuple)]
    texts = [batch for batch in batches if isinstance(batch[0], str)]
    # A sample has one statement and two texts.
    assert sum(map(len, pairs)) == 40 and max(map(len, pairs)) > 1
    assert sum(map(len, texts)) == 80 and max(map(len, texts)) > 2


def test_what_queues_up_is_one_batch_and_a_bad_input_spoils_no_other():
    has_queued, batches = threading.Event(), []

    def load():
        has_queued.wait(30)
        return lambda numbers: batches.append(numbers) or [6 // number for number in numbers]

    async def ask():
        batcher = Batcher(load)
        asked = asyncio.gather(*(batcher.run([number]) for number in (1, 0, 3)), return_exceptions=True)
        await asyncio.sleep(0)
        has_queued.set()
        return await asked

    first, bad, last = asyncio.run(ask())
    assert (first, last, batches[0]) == ([6], [2], [1, 0, 3])
    assert isinstance(bad, JudgeError) and not isinstance(bad, JudgeStoppedError)


def test_chinese_gets_lexical_verdicts_that_say_so_and_needs_no_model(monkeypatch):
    monkeypatch.setattr(local, "_entailment_models", {})
    monkeypatch.delattr(local, "EntailmentModel")
    claims = ["滤芯每六个月更换。", "机身可以水洗。", "滤芯每三个月更换。"]
    right, wrong, swapped = findings(claims, "滤芯须每6个月更换。")
    assert right.supported and not wrong.supported and swapped.contradicts
    assert "A lexical verdict" in right.reason and "A lexical verdict" in wrong.reason


@real
def test_it_catches_a_swapped_name_and_a_negation_and_accepts_a_paraphrase():
    statements = {
        "Bob Keller designed the kettle in Lyon.": (False, "where the text says Alice Moreau"),
        "The kettle is the work of Bob Keller.": (False, "contradicts it"),
        "Its lid does not lock shut.": (False, "negates what the text says"),
        "There is no way to lock the lid.": (False, "contradicts it"),
        "The kettle won a prize.": (False, "does not entail it"),
        "Alice Moreau designed 3 kettles.": (False, "Numbers not found: 3"),
        "The bike is cheap.": (True, "entails it"),
        "Its lid locks shut.": (True, "word for word"),
        "Alice Moreau": (True, "word for word"),
    }
    for finding, (verdict, reason) in zip(findings(statements, MANUAL), statements.values(), strict=True):
        assert finding.supported == verdict and reason in finding.reason


@real
def test_words_inside_a_denial_are_no_copy():
    [finding] = findings(["Alice designed the kettle."], "It is not true that Alice designed the kettle.")
    assert not finding.supported


@real
def test_the_end_of_a_long_text_is_read():
    text = "Wipe the base with a dry cloth after use. " * 55 + MANUAL
    [finding] = findings(["The kettle was designed by Alice Moreau."], text)
    assert finding.supported


@pytest.fixture
def tiny_model(project):
    """Saves an untrained classifier that always gives its first label."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")

    def save(*labels):
        folder = project.path / "scenarios" / "model"
        sizes = {"hidden_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 4}
        config = transformers.BertConfig(vocab_size=5, id2label=dict(enumerate(labels)), **sizes)
        model = transformers.BertForSequenceClassification(config)
        model.classifier.bias.data = torch.tensor([9.0, 0.0])
        model.save_pretrained(folder)
        tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
        transformers.BertTokenizer(vocab={token: n for n, token in enumerate(tokens)}).save_pretrained(folder)

    return save


@pytest.mark.model
def test_a_model_in_a_folder_judges_chinese_too(project, tiny_model):
    tiny_model("ENTAILMENT", "NOT_ENTAILMENT")
    project.scenario(rows=[good(1, answer="水壶会唱歌。")], judge_model="local:model")
    project.run().assert_outcomes(passed=2)


@pytest.mark.model
def test_a_model_that_is_not_for_entailment_is_an_error(project, tiny_model):
    tiny_model("positive", "negative")
    project.scenario(rows=[good(1, answer="It sings.")], judge_model="local:model")
    result = project.run()
    result.assert_outcomes(errors=2)
    result.stdout.fnmatch_lines(["*no label 'entailment', only positive, negative*"])


@has_extra
@pytest.mark.model
def test_a_model_that_cannot_be_loaded_stops_the_judge_even_on_copied_answers(project):
    project.write("scenarios/empty/config.json", "{}")
    project.scenario(rows=map(good, range(5)), judge_model="local:empty")
    result = project.run("-rN")
    result.assert_outcomes(errors=6)
    assert result.stdout.str().count("set HF_ENDPOINT to a mirror") == 1
    assert project.cli("doctor", "scenarios/suite.yaml").code == 1


@pytest.mark.model
def test_the_embeddings_are_multilingual_and_read_all_of_a_long_text(project):
    if not (loaded := asyncio.run(probe("local", api="embedding"))).ok:
        pytest.skip(loaded.message)
    truth, other = "The battery must be charged indoors.", "Our office closes on public holidays. "
    answers = ["电池必须在室内充电。", other, other * 20, other * 20 + f"{truth} " * 20]
    rows = [good(n, answer=answer, ground_truth=truth) for n, answer in enumerate(answers)]
    project.scenario(rows=rows, metrics=["semantic_similarity"], embedding_model="local")
    project.run()
    chinese, unrelated, long, ends_well = (
        row["semantic_similarity"] for row in scores_of(project.last_run())
    )
    assert chinese > 0.8 and unrelated < 0.4 and ends_well > long + 0.2
