from benchmarks import kills


def test_a_few_kills_at_random_moments_change_no_export(tmp_path):
    victims = ["newkb", "encoder", "link", "driver"]
    result = kills.run(tmp_path, victims, documents=600, seed=0)
    assert result["kills"] == dict.fromkeys(victims, 1)
    assert not any(result["exports_that_differ_by_run"])
