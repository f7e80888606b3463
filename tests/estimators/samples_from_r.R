# Writes samples_from_r.csv, which is simulated, and what R makes of it. Run it in this folder.
suppressMessages({library(survey); library(mice); library(mitools); library(AER)})
set.seed(3)
n <- 480
d <- data.frame(stratum = rep(1:4, each = 120), psu = rep(1:12, each = 10), arm = factor(sample(c("a", "b", "c"), n, TRUE)),
                z = round(rnorm(n), 2), pw = round(runif(n, 5, 40), 1))
d$size <- 20 * d$stratum
d$x <- round(rnorm(48, 0, 0.5)[rep(1:48, each = 10)] + 0.4 * d$z + rnorm(n), 2)
eta <- with(d, 0.6 * x + 0.3 * z + 0.5 * (arm == "b") + rnorm(48, 0, 0.4)[rep(1:48, each = 10)])
d$y <- round(eta + rnorm(n), 2)
d$count <- rpois(n, exp(eta / 2))
d$ill <- rbinom(n, 1, plogis(eta))
until <- rexp(n, exp(eta) / 20); censoring <- runif(n, 0, 50)
d$time <- ceiling(pmin(until, censoring)); d$dead <- as.numeric(until < censoring)
d$grade <- cut(d$y, c(-Inf, -0.5, 1, Inf), labels = FALSE)
d$part <- ifelse(d$psu > 9, "test", "train")
d$x_seen <- ifelse(runif(n) < plogis(d$z - 1), NA, d$x)
d$arm_seen <- d$arm; d$arm_seen[runif(n) < 0.15] <- NA
impute <- function(columns, m) mice(d[c("x_seen", "arm_seen", "z", columns)], m, printFlag = FALSE, seed = 1)
few <- impute("y", 5)
for (draw in 1:5) d[paste0(c("x_", "arm_"), draw)] <- complete(few, draw)[1:2]
write.csv(d, "samples_from_r.csv", row.names = FALSE, na = "")

designed <- function(rows) svydesign(~psu, strata = ~stratum, weights = ~pw, fpc = ~size, nest = TRUE, data = rows)
design <- designed(d)
described <- function(model, ...) list(estimate = unname(coef(model)), std_error = unname(sqrt(diag(vcov(model)))), ...)
tested <- function(model) described(model, p_value = unname(coef(summary(model))[, 4]), arm = c(regTermTest(model, ~arm)$p))
tight <- list(epsilon = 1e-13)
out <- list(
  gaussian = tested(svyglm(y ~ x + arm, design)),
  binomial = tested(svyglm(ill ~ x + arm, design, family = quasibinomial, control = tight)),
  poisson = tested(svyglm(count ~ x + arm, design, family = quasipoisson, control = tight)),
  domain = tested(svyglm(y ~ x + arm, subset(design, z > 1))),
  cox = described(svycoxph(Surv(time, dead) ~ x + arm + strata(stratum), design)),
  ordinal = described(svyolr(factor(grade) ~ x + arm, design, control = list(reltol = 1e-14))),
  without_weights = described(svyglm(y ~ x, svydesign(~psu, strata = ~stratum, fpc = ~size, nest = TRUE, data = d)))
)
# The linearised variance is that of the total of the rows' influences.
iv <- ivreg(y ~ x | z, data = d, weights = pw)
influence <- (cbind(1, d$z) * c(d$y - cbind(1, d$x) %*% coef(iv))) %*% t(solve(crossprod(cbind(1, d$z) * d$pw, cbind(1, d$x))))
out$instruments <- list(estimate = unname(coef(iv)), std_error = unname(SE(svytotal(influence, design))))
mean_y <- svymean(~y, design, deff = "replace")
out$mean <- list(estimate = unname(coef(mean_y)), design_effect = unname(deff(mean_y)), sd = sqrt(c(svyvar(~y, design))),
                 shares = unname(coef(svymean(~arm, design))))
risks <- svyglm(ill ~ x + arm, design, family = quasibinomial, control = tight)
out$risk <- weighted.mean(predict(risks, transform(d, arm = factor("b", levels(arm))), type = "response"), d$pw)
train <- subset(d, part == "train"); test <- subset(d, part == "test")
out$test_rmse <- sqrt(weighted.mean((test$y - predict(lm(y ~ x, train, weights = pw), test))^2, test$pw))
out$test_auc <- concordance(ill ~ x, test, weights = pw)$concordance
out$test_concordance <- concordance(Surv(time, dead) ~ x, test, weights = pw, reverse = TRUE)$concordance
out$kaplan_meier <- unname(summary(survfit(Surv(time, dead) ~ 1, d, weights = pw))$table["median"])

# Rubin's rules, for the five completed tables that the file holds.
fits <- with(few, lm(y ~ x_seen + arm_seen + z))
pooled <- pool(fits)$pooled
out$pooled <- list(estimate = pooled$estimate, std_error = sqrt(pooled$t), df = pooled$df, fmi = pooled$fmi,
                   arm_f = unname(D1(fits, with(few, lm(y ~ x_seen + z)))$result[1]),
                   complete_case = unname(coef(lm(y ~ x_seen + arm_seen + z, d))))
completed <- function(imputed) lapply(complete(imputed, "all"), function(rows) { d[1:2 + match("x_seen", names(d)) - 1] <- rows[1:2]; designed(d) })
out$pooled_survey <- described(MIcombine(lapply(completed(few), function(one) svyglm(y ~ x_seen + arm_seen + z, one))))
out$pooled_survey_cox <- described(MIcombine(lapply(completed(few), function(one) svycoxph(Surv(time, dead) ~ x_seen + arm_seen + z, one))))

# Whole analyses, which can agree only within the noise of the draws.
d$hazard <- nelsonaalen(d, time, dead)
times <- impute(c("dead", "hazard"), 200)
out$imputed_cox <- described(MIcombine(lapply(complete(times, "all"), function(rows) coxph(Surv(d$time, dead) ~ x_seen + arm_seen + z, rows))))
out$imputed_survey_cox <- described(MIcombine(lapply(completed(times), function(one) svycoxph(Surv(time, dead) ~ x_seen + arm_seen + z, one))))
out$imputed_binomial <- described(MIcombine(with(impute("ill", 200), glm(ill ~ x_seen + arm_seen + z, binomial))$analyses))
writeLines(jsonlite::toJSON(out, digits = 10, auto_unbox = TRUE, pretty = TRUE), "samples_from_r.json")
