from benchmarks.word_rule import MODELS_IN_MEMORY, seconds_to_alert


def test_a_rule_on_a_typed_word_alerts_and_the_model_leaves_memory_with_the_word(tmp_path):
    seconds_to_alert(tmp_path, show_log=True)
    assert "queued an item (Van)" in next(tmp_path.glob("daemon-*.log")).read_text()
    assert (tmp_path / MODELS_IN_MEMORY).read_text() == "0"
