# Makes from_r.csv and from_r.json, which the tests read. Run `Rscript from_r.R` in this folder.
library(MASS); library(sandwich); library(nnet)
set.seed(1)
n <- 72
d <- data.frame(x = round(rnorm(n), 2), z = round(runif(n, 1, 9), 1), g = sample(c("a", "b", "c"), n, TRUE),
                h = sample(c("p", "q"), n, TRUE), w = sample(c(0.5, 1, 2, 3), n, TRUE),
                years = sample(1:4, n, TRUE), tries = sample(2:9, n, TRUE), firm = sample(1:9, n, TRUE))
eta <- with(d, 0.2 + 0.5 * x + 0.4 * (g == "b") - 0.3 * (g == "c"))
d$real <- round(eta + rnorm(n), 2)
d$amount <- round(rgamma(n, 3, 3 / exp(eta) / d$years), 3)
d$count <- rnbinom(n, size = 2, mu = exp(eta) * d$years)
d$event <- rbinom(n, 1, plogis(eta))
d$wins <- rbinom(n, d$tries, plogis(eta))
d$kind <- c("u", "v", "w")[1 + rbinom(n, 2, plogis(eta))]
write.csv(d, "from_r.csv", row.names = FALSE, quote = FALSE)

tight <- glm.control(epsilon = 1e-14, maxit = 500)
new <- data.frame(x = c(-1, 0.3, 4), z = c(-2, 5, 12), g = c("a", "b", "c"), h = c("q", "p", "q"), years = 1:3, w = 1:3, tries = 4:6)
left <- c(gaussian = "real", lognormal = "log(amount)", gamma = "amount", poisson = "count",
          negative_binomial = "count", binomial = "event", trials = "cbind(wins, tries - wins)")
fit <- function(family, right, weighted = FALSE) {
  f <- as.formula(paste(left[family], "~", right))
  d$prior <- if (weighted) d$w else 1
  environment(f) <- environment()
  suppressWarnings(switch(family,
    gaussian = , lognormal = lm(f, d, weights = prior),
    negative_binomial = glm.nb(f, d, weights = prior, control = glm.control(1e-12, 500)),
    glm(f, switch(family, gamma = Gamma("log"), poisson = poisson, binomial), d, weights = prior, control = tight)))
}
se <- function(v) sqrt(diag(v))
dropped <- function(m, family) {
  # drop1's F divides by deviance / df, and Anova's by Pearson's dispersion.
  if (family == "gamma") return(with(car::Anova(m, test.statistic = "F")[1:2, ], list(term_df = Df, term_p = `Pr(>F)`)))
  test <- if (family %in% c("gaussian", "lognormal")) "F" else "LRT"
  found <- suppressWarnings(drop1(m, test = test))[-1, ]
  list(term_df = found$Df, term_p = found[[ncol(found)]])
}
type_two <- function(m, family) {
  if (!any(attr(terms(m), "order") > 1) || anyNA(coef(m))) return(dropped(m, family))
  found <- car::Anova(m)[attr(terms(m), "term.labels"), ]
  list(term_df = found$Df, term_p = found[[ncol(found)]])
}
out <- list()
for (family in names(left)) for (weighted in c(FALSE, TRUE)) for (exposed in c(FALSE, TRUE)) {
  if (exposed && family %in% c("gaussian", "binomial", "trials")) next
  m <- fit(family, paste("x + g", if (exposed) "+ offset(log(years))"), weighted)
  link <- predict(m, new, se.fit = TRUE)
  robust <- vcovHC(m, "HC3")[3:4, 3:4]
  out[[paste0(family, if (weighted) " weights", if (exposed) " exposure")]] <- c(dropped(m, family), list(
    estimate = coef(m), classical = se(vcov(m)), p_value = coef(summary(m))[, 4], hc3 = se(vcovHC(m, "HC3")),
    cluster = se(vcovCL(m, cluster = d$firm, type = "HC1")), hac = se(NeweyWest(m, lag = 3, prewhite = FALSE)),
    wald_hc3 = coef(m)[3:4] %*% solve(robust, coef(m)[3:4]), deviance = deviance(m), aic = AIC(m),
    cook = max(cooks.distance(m)), link = link$fit, link_se = link$se.fit,
    interval = if (family %in% c("gaussian", "lognormal")) c(t(predict(m, new, interval = "prediction", level = 0.9, weights = 1)[, 2:3])) else NA,
    adjusted_r2 = if (family == "gaussian") summary(m)$adj.r.squared else NA))
}
tight$epsilon <- 1e-10  # glm's tolerance for aliasing follows it
for (right in c("x * g + z", "g * h", "g + g:x", "g:h", "0 + g + h", "0 + x + z", "x + z + I(x + z) + g",
                "x * g * h", "poly(z, 3) + g", "splines::bs(z, df = 5)", "splines::bs(z, knots = c(3, 6), degree = 2) * h",
                "(x + z + h)^2", "g/x", "x + -1 + z", "log10(z) + log2(w) + log(tries, 3)", "factor(years) + as.factor(h)",
                "relevel(factor(g), 'c') + relevel(factor(h), ref = 2)", "splines::ns(z, df = 4)", "splines::ns(z, 1)",
                "splines::ns(z, knots = c(3, 6)) * h", "x + offset(log(years))", "g + offset(x) + offset(z / 9)"))
  for (family in c("gaussian", "poisson")) {
    m <- fit(family, right)
    out[[paste(family, "~", right)]] <- c(type_two(m, family), list(
      estimate = coef(m), classical = se(vcov(m)), link = suppressWarnings(predict(m, new))))
  }
for (weighted in c(FALSE, TRUE)) {
  d$prior <- if (weighted) d$w else 1
  soft <- function(f) multinom(f, d, weights = prior, reltol = 1e-16, maxit = 5000, trace = FALSE, Hess = TRUE)
  m <- soft(kind ~ x + g)
  out[[paste0("categorical", if (weighted) " weights")]] <- list(
    estimate = c(t(coef(m))), classical = se(vcov(m)), aic = AIC(m), probabilities = c(t(predict(m, new, "probs"))),
    term_lr = c(deviance(soft(kind ~ g)), deviance(soft(kind ~ x))) - deviance(m))
}
numbers <- function(v) paste0("[", paste(ifelse(is.na(v), "null", sprintf("%.9g", v)), collapse = ", "), "]")
entry <- function(one) paste0('    "', names(one), '": ', sapply(one, numbers), collapse = ",\n")
writeLines(c("{", paste0('  "', names(out), '": {\n', sapply(out, entry), "\n  }", collapse = ",\n"), "}"), "from_r.json")
