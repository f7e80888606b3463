# Writes groups_from_r.csv, which is simulated, and what R makes of it. Run it in this folder.
suppressMessages({library(glmmTMB); library(lmerTest); library(AER)})
set.seed(2)
d <- expand.grid(year = 1:10, firm = 1:40)[-sample(400, 40), ]
n <- nrow(d)
d$region <- (d$firm - 1) %/% 4 + 1
d$branch <- (d$firm - 1) %% 4 + 1
of_firm <- rnorm(40)[d$firm]
effect <- 0.6 * of_firm + rnorm(10, 0, 0.5)[d$year] + rnorm(10, 0, 0.6)[d$region]
d <- transform(d, x = round(rnorm(n) + 0.3 * of_firm, 2), arm = sample(c("a", "b", "c"), n, TRUE), w = sample(1:3, n, TRUE),
               z1 = round(rnorm(n), 2), z2 = round(rnorm(n), 2), z3 = round(rnorm(n), 2), tries = sample(3:9, n, TRUE))
eta <- with(d, effect + (0.4 + rnorm(40, 0, 0.4)[firm]) * x + 0.3 * (arm == "b"))
shock <- rnorm(n)
d$p <- round(with(d, z1 + 0.5 * z2 + 0.5 * shock + of_firm + rnorm(n)), 2)
d$q <- round(with(d, z3 + 0.5 * z1 - 0.5 * shock + rnorm(n)), 2)
d$y <- round(eta + 0.5 * d$p + shock, 2)
d$count <- rnbinom(n, mu = d$tries * exp(eta - 1), size = 3)
d$wins <- rbinom(n, d$tries, plogis(eta))
d$event <- rbinom(n, 1, plogis(eta))
write.csv(d, "groups_from_r.csv", row.names = FALSE)

described <- function(estimate, covariance, ...) list(estimate = unname(estimate), std_error = unname(sqrt(diag(as.matrix(covariance)))), ...)
variances <- function(parts) sort(unname(unlist(lapply(parts, diag))))
glmms <- list(
  intercept = glmmTMB(event ~ x + arm + (1 | firm), d, binomial),
  slope = glmmTMB(cbind(wins, tries - wins) ~ x + arm + (x | firm), d, binomial),
  uncorrelated = glmmTMB(cbind(wins, tries - wins) ~ x + arm + (1 | firm) + (0 + x | firm), d, binomial),
  nested = glmmTMB(count ~ x + arm + (1 | region / branch) + offset(log(tries)), d, poisson),
  weighted = glmmTMB(count ~ x + arm + (1 | firm), d, poisson, weights = w),
  crossed = glmmTMB(count ~ x + arm + (x | firm) + (1 | year) + offset(log(tries)), d, nbinom2)
)
out <- lapply(glmms, function(fit) described(fixef(fit)$cond, vcov(fit)$cond, log_likelihood = c(logLik(fit)), variances = variances(VarCorr(fit)$cond)))
linear <- lmer(y ~ x + arm + (x | firm) + (1 | year), d)
out$linear <- described(fixef(linear), vcov(linear), log_likelihood = c(logLik(linear)), variances = variances(VarCorr(linear)),
                        p_value = unname(coef(summary(linear))[, 5]))

# The mean of each arm over the population, with the delta method in the coefficients and the log standard deviation.
averaged <- function(parameters, level) {
  eta <- model.matrix(~ x + arm, transform(d, arm = factor(level, c("a", "b", "c")))) %*% parameters[1:4]
  integrate(Vectorize(function(z) mean(plogis(eta + exp(parameters[5]) * z)) * dnorm(z)), -Inf, Inf, rel.tol = 1e-10)$value
}
at <- glmms$intercept$fit$par
gradient <- numDeriv::grad(averaged, at, level = "b")
out$population <- c(averaged(at, "b"), sqrt(c(gradient %*% vcov(glmms$intercept, full = TRUE) %*% gradient)))

slopes <- c("x", "armb", "armc")
part <- function(model, covariance, names = slopes, ...) described(coef(model)[names], covariance[names, names], ...)
# fixest counts the effects that are nested in the clusters as one coefficient.
as_fixest <- function(fit, k) vcovCL(fit, d$firm, type = "HC0") * (n - 1) / (n - k)
two_way <- lm(y ~ x + arm + factor(firm) + factor(year), d, weights = w)
out$absorbed <- part(two_way, vcov(two_way), within_r2 = 1 - deviance(two_way) / deviance(update(two_way, ~ . - x - arm)),
                     arm = drop1(two_way, test = "F")["arm", "Pr(>F)"], predicted = unname(fitted(two_way)[1:3]))
out$absorbed_hc1 <- part(two_way, vcovHC(two_way, "HC1"))
out$absorbed_clustered <- part(two_way, as_fixest(two_way, 3 + 10))
cells <- lm(y ~ x + arm + factor(firm) + factor(paste(region, year)), d)
out$absorbed_cells <- part(cells, vcov(cells))
rates <- glm(count ~ x + arm + factor(firm) + factor(year) + offset(log(tries)), poisson, d, control = list(epsilon = 1e-13))
out$absorbed_poisson <- part(rates, vcov(rates), arm = drop1(rates, test = "LRT")["arm", "Pr(>Chi)"])
logistic <- glm(event ~ x, binomial, d, control = list(epsilon = 1e-13))
out$two_way_logistic <- part(logistic, vcovCL(logistic, d[c("firm", "year")], type = "HC1"), names(coef(logistic)))

own <- c("(Intercept)", "x", "p")
iv <- ivreg(y ~ x + p | x + z1 + z2, data = d)
tests <- summary(iv, diagnostics = TRUE)$diagnostics
out$instruments <- part(iv, vcov(iv), own, f = tests[1, "statistic"], overidentification = tests["Sargan", "statistic"])
first <- lm(p ~ x + z1 + z2, d)
out$first_stage <- part(first, vcov(first), c("z1", "z2"))
# Hansen's J is the minimum of the two-step GMM criterion.
z <- model.matrix(first); x <- model.matrix(~ x + p, d); weight <- solve(crossprod(z * resid(iv)))
zx <- crossprod(z, x); zy <- crossprod(z, d$y)
moments <- zy - zx %*% solve(t(zx) %*% weight %*% zx, t(zx) %*% weight %*% zy)
out$instruments_hc1 <- part(iv, vcovHC(iv, "HC1"), own, f = waldtest(first, . ~ x, vcov = vcovHC(first, "HC1"))$F[2],
                            overidentification = c(t(moments) %*% weight %*% moments))
within <- ivreg(y ~ x + p + factor(firm) | x + z1 + factor(firm), data = d)
first <- lm(p ~ x + z1 + factor(firm), d)
out$instruments_absorbed <- part(within, as_fixest(within, 3), c("x", "p"), f = unname(coef(first)["z1"]^2 / as_fixest(first, 3)["z1", "z1"]))
both <- ivreg(y ~ x + p + q | x + z1 + z2 + z3, data = d, weights = w)
# Sanderson and Windmeijer's F for p has one degree of freedom fewer than there are instruments.
d$left <- resid(ivreg(p ~ x + q | x + z1 + z2 + z3, data = d, weights = w), type = "response")
conditional <- anova(lm(left ~ x, d, weights = w), lm(left ~ x + z1 + z2 + z3, d, weights = w))$F[2] * 3 / 2
out$two_endogenous <- part(both, vcov(both), c(own, "q"), f = conditional)
writeLines(jsonlite::toJSON(out, digits = 10, auto_unbox = TRUE, pretty = TRUE), "groups_from_r.json")
