"""The likelihoods of ratings, matrices, sorts and arrangements, and the checks that suit them."""
