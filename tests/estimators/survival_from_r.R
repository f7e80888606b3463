# Writes survival_from_r.csv, which is simulated, and what R makes of it. Run it in this folder.
library(survival)
library(prodlim)
set.seed(1)
n <- 240
d <- data.frame(x = round(rnorm(n), 2), arm = sample(c("a", "b", "c"), n, TRUE), site = sample(1:3, n, TRUE),
                w = sample(c(1, 2, 3), n, TRUE), clinic = rep(1:30, 8), set = rep(1:40, each = 6))
until <- rweibull(n, 1.4, 20 * exp(-0.5 * d$x - 0.4 * (d$arm == "b") + 0.2 * d$site))
censoring <- runif(n, 0, 60)
d$time <- ceiling(pmin(until, censoring))
d$dead <- as.numeric(until < censoring)
d$entry <- floor(d$time * runif(n) * (runif(n) < 0.5))
d$case <- rbinom(n, 1, plogis(d$x - 0.5))
d$spent <- pmin(pmax(round(1 + d$x + rnorm(n), 2), 0), 2.5)
d$part <- rep(c("train", "train", "test"), n / 3)
write.csv(d, "survival_from_r.csv", row.names = FALSE)

tight <- coxph.control(eps = 1e-11)
fits <- list(
  efron = coxph(Surv(time, dead) ~ x + arm, d, control = tight),
  breslow = coxph(Surv(time, dead) ~ x + arm, d, ties = "breslow", control = tight),
  weights = coxph(Surv(time, dead) ~ x + arm, d, weights = w, control = tight),
  strata = coxph(Surv(time, dead) ~ x + arm + strata(site), d, control = tight),
  entry = coxph(Surv(entry, time, dead) ~ x + arm + strata(site), d, weights = w, control = tight),
  clustered = coxph(Surv(entry, time, dead) ~ x + arm + strata(site), d, weights = w, cluster = clinic, control = tight),
  fractional = coxph(Surv(time, dead) ~ x + arm, d, weights = w / 7, control = tight),
  matched = clogit(case ~ x + arm + strata(set), d),
  weibull = survreg(Surv(time, dead) ~ x + arm, d),
  lognormal = survreg(Surv(time, dead) ~ x + arm, d, dist = "lognormal"),
  tobit = survreg(Surv(ifelse(spent > 0, spent, NA), ifelse(spent < 2.5, spent, NA), type = "interval2") ~ x + arm, d, dist = "gaussian")
)
new <- data.frame(x = 0.5, arm = "b", site = 2)
described <- function(fit) {
  found <- list(estimate = unname(c(coef(fit), if (!is.null(fit$scale)) log(fit$scale))),
                std_error = unname(sqrt(diag(vcov(fit)))), log_likelihood = tail(fit$loglik, 1))
  if (class(fit)[1] == "coxph" && is.null(fit$naive.var)) {
    at <- summary(survfit(fit, new, conf.type = "log-log"), times = 15)
    found$survival <- c(at$surv, at$lower, at$upper)
    found$zph <- unname(cox.zph(fit)$table[c("x", "arm"), "chisq"])
  }
  found
}
out <- lapply(fits, described)
out$arm_test <- 2 * (fits$strata$loglik[2] - coxph(Surv(time, dead) ~ x + strata(site), d)$loglik[2])
out$means <- sapply(c("a", "b", "c"), function(level) mean(summary(survfit(fits$efron, transform(d, arm = level)), times = 30)$surv), USE.NAMES = FALSE)
z <- (log(15) - predict(fits$weibull, new, type = "lp")) / fits$weibull$scale
gradient <- c(-c(1, 0.5, 1, 0) / fits$weibull$scale, -z)
out$weibull$survival <- unname(exp(-exp(z + c(0, 1, -1) * qnorm(0.975) * sqrt(c(gradient %*% vcov(fits$weibull) %*% gradient)))))

train <- d[d$part == "train", ]
test <- d[d$part == "test", ]
fit <- coxph(Surv(time, dead) ~ x + arm, train, control = tight)
scored <- concordance(fit, newdata = test)
out$concordance <- c(scored$concordance, sqrt(scored$var))
# Times are whole numbers, so 15.5 is 15 without the rows that are censored at the horizon itself.
risks <- list(cox = 1 - c(summary(survfit(fit, test), times = 15.5)$surv),
              km = rep(1 - summary(survfit(Surv(time, dead) ~ 1, train), times = 15.5)$surv, nrow(test)))
out$brier <- riskRegression::Score(risks, Surv(time, dead) ~ 1, test, times = 15.5, metrics = "brier", null.model = FALSE)$Brier$score$Brier
out$entry_concordance <- concordance(coxph(Surv(entry, time, dead) ~ x + arm, d))$concordance

curves <- survfit(Surv(time, dead) ~ arm, d, conf.type = "log-log")
out$medians <- unname(summary(curves)$table[, c("median", "0.95LCL", "0.95UCL")])
out$at_risk <- summary(curves, times = c(0, 20, 40), extend = TRUE)$n.risk
out$log_rank <- survdiff(Surv(time, dead) ~ arm, d)$chisq
writeLines(jsonlite::toJSON(out, digits = 10, auto_unbox = TRUE), "survival_from_r.json")
