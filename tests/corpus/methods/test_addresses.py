from edgewatch.datasets import weights


def test_the_methods_that_training_shares_keep_their_address():
    from edgewatch.corpus.methods.weights import thin_group_weights

    assert thin_group_weights is weights.thin_group_weights
