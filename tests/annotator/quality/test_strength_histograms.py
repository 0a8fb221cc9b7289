from annotator.quality import strength_histograms


def test_a_histogram_rounds_to_the_nearest_tenth_and_skips_unrated_attributes(table_of):
    table = table_of({(1, 1): [0, 0.049, 0.05, 0.3, 0.95, 1, 0.7]}, excluded=[6])
    histograms = strength_histograms.histograms(table, {1: "sunny", 2: "foggy"})
    assert list(histograms) == ["sunny"]
    assert list(histograms["sunny"]["ratings"]) == [2, 1, 0, 1, 0, 0, 0, 0, 0, 0, 2]
