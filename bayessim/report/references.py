"""The works that a methods paragraph can cite, by their citation in its text."""

REFERENCES = {
    "Carpenter et al., 2017": (
        "Carpenter, B., Gelman, A., Hoffman, M. D., Lee, D., Goodrich, B., Betancourt, M., "
        "Brubaker, M., Guo, J., Li, P., & Riddell, A. (2017). Stan: A probabilistic programming "
        "language. Journal of Statistical Software, 76(1), 1–32. "
        "https://doi.org/10.18637/jss.v076.i01"
    ),
    "Carroll & Chang, 1970": (
        "Carroll, J. D., & Chang, J.-J. (1970). Analysis of individual differences in "
        "multidimensional scaling via an N-way generalization of “Eckart-Young” decomposition. "
        "Psychometrika, 35(3), 283–319."
    ),
    "Hoffman & Gelman, 2014": (
        "Hoffman, M. D., & Gelman, A. (2014). The No-U-Turn sampler: Adaptively setting path "
        "lengths in Hamiltonian Monte Carlo. Journal of Machine Learning Research, 15(47), "
        "1593–1623."
    ),
    "Klauninger & Eidenberger, n.d.": (
        "Klauninger, B., & Eidenberger, H. (n.d.). Similarity assessment as a dual process model "
        "of counting and measuring. Institute for Interactive Media Systems, Vienna University of "
        "Technology."
    ),
    "Leimkuhler & Matthews, 2013": (
        "Leimkuhler, B., & Matthews, C. (2013). Rational construction of stochastic numerical "
        "methods for molecular sampling. Applied Mathematics Research eXpress, 2013(1), 34–56. "
        "https://doi.org/10.1093/amrx/abs010"
    ),
    "Luce, 1959": (
        "Luce, R. D. (1959). Individual choice behavior: A theoretical analysis. Wiley."
    ),
    "Nosofsky, 1986": (
        "Nosofsky, R. M. (1986). Attention, similarity, and the identification–categorization "
        "relationship. Journal of Experimental Psychology: General, 115(1), 39–57."
    ),
    "Roads & Mozer, 2019": (
        "Roads, B. D., & Mozer, M. C. (2019). Obtaining psychological embeddings through joint "
        "kernel and metric learning. Behavior Research Methods, 51(5), 2180–2193. "
        "https://doi.org/10.3758/s13428-019-01285-3"
    ),
    "Vehtari et al., 2017": (
        "Vehtari, A., Gelman, A., & Gabry, J. (2017). Practical Bayesian model evaluation using "
        "leave-one-out cross-validation and WAIC. Statistics and Computing, 27(5), 1413–1432. "
        "https://doi.org/10.1007/s11222-016-9696-4"
    ),
    "Vehtari et al., 2021": (
        "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B., & Bürkner, P.-C. (2021). "
        "Rank-normalization, folding, and localization: An improved R-hat for assessing "
        "convergence of MCMC. Bayesian Analysis, 16(2), 667–718. https://doi.org/10.1214/20-BA1221"
    ),
}
