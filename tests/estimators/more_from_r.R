# Makes more_from_r.json, which test_more_models.py reads. Run `Rscript more_from_r.R` in this folder.
library(MASS); library(lmerTest); library(pscl); library(quantreg); library(glmnet); library(emmeans)
d <- within(read.csv("from_r.csv", stringsAsFactors = TRUE), {
  plot <- 10 * firm + (years > 2)
  grown <- real + 2 * sin(firm) + x * cos(2 * firm) + cos(3 * plot)
  spent <- amount * event
  share <- (wins + 0.5) / (tries + 1)
  sparse <- (count + wins) * (z < 5 | event == 1)
})
tight <- glm.control(epsilon = 1e-14, maxit = 500)
new <- data.frame(x = c(-1, 0.3), g = c("a", "c"), z = c(2, 8), years = 1:2, firm = c(3, 99), plot = c(31, 990))
out <- list()
plain <- function(m, ...) list(estimate = coef(summary(m))[, 1], std_error = coef(summary(m))[, 2], ...)
# drop1() takes no starting values, which the log and identity links need.
without <- function(m, term) update(m, paste(". ~ . -", term), start = c(coef(m)[1], rep(0, if (term == "x") 2 else 1)))
dropped <- function(m, test) sapply(c("x", "g"), function(term) rev(anova(without(m, term), m, test = test))[[1]][2])
with_p <- function(m, test) plain(m, p_value = coef(summary(m))[, 4],
                                  term_p = dropped(m, test),
                                  predicted = predict(m, new, type = "response"))
for (link in c("probit", "cloglog")) out[[link]] <- with_p(glm(event ~ x + g, binomial(link), d, control = tight), "LRT")
for (link in c("log", "identity"))
  out[[paste("binomial", link)]] <- with_p(glm(event ~ x + g, binomial(link), d, start = c(if (link == "log") -0.7 else 0.5, 0, 0, 0), control = tight), "LRT")
out$"gaussian log" <- with_p(glm(amount ~ x + g, gaussian("log"), d, control = tight), "F")
out$"poisson identity" <- with_p(glm(wins ~ x + g, poisson("identity"), d, start = c(3, 0, 0, 0), control = tight), "LRT")
out$quasipoisson <- with_p(glm(amount ~ x + g, quasipoisson, d, control = tight), "F")
out$quasibinomial <- with_p(glm(cbind(wins, tries - wins) ~ x + g, quasibinomial, d, control = tight), "F")
m <- rq(real ~ x + z, 0.8, d)
out$quantile <- list(estimate = coef(m), std_error = coef(summary(m, se = "ker"))[, 2])
m <- polr(kind ~ x + g, d, weights = w, Hess = TRUE, control = list(reltol = 1e-14))
out$ordinal <- plain(m, log_likelihood = logLik(m), term_p = car::Anova(m)[[3]], predicted = c(t(predict(m, new, "probs"))))
for (dist in c("poisson", "negbin")) {
  m <- zeroinfl(sparse ~ x + g + offset(log(years)) | z, d, dist = dist, reltol = 1e-14)
  out[[paste("zero", dist)]] <- list(estimate = coef(m), std_error = sqrt(diag(vcov(m))), log_likelihood = logLik(m), predicted = predict(m, new))
}
out$tweedie <- with_p(m <- glm(spent ~ x + g, statmod::tweedie(1.4, 0), d, weights = w, control = tight), "F")
out$"tweedie hc3" <- list(std_error = sqrt(diag(sandwich::vcovHC(m, "HC3"))))
m <- glmmTMB::glmmTMB(spent ~ x + g + offset(log(years)), d, glmmTMB::tweedie())
out$"tweedie power" <- list(estimate = glmmTMB::fixef(m)$cond, log_likelihood = logLik(m), aic = AIC(m),
                            parameters = 1 + plogis(tail(m$fit$par, 1)), predicted = predict(m, new, type = "response"))
beta <- function(f) glmmTMB::glmmTMB(f, d, glmmTMB::beta_family(), weights = w)
m <- beta(share ~ x + g)
out$beta <- list(estimate = glmmTMB::fixef(m)$cond, std_error = sqrt(diag(vcov(m)$cond)), log_likelihood = logLik(m), aic = AIC(m),
                 parameters = sigma(m), predicted = predict(m, cbind(new, w = 1), type = "response"),
                 term_p = sapply(c(share ~ g, share ~ x), function(f) anova(beta(f), m)[2, "Pr(>Chisq)"]))
X <- model.matrix(~ x + z + g + years, d)[, -1]
lasso <- function(y, family, strength) list(estimate = as.vector(coef(glmnet(X, y, family, lambda = strength / 72, thresh = 1e-16))))
out$"lasso gaussian" <- lasso(d$real, "gaussian", 6)
out$"lasso poisson" <- lasso(d$count, "poisson", 20)
out$"lasso binomial" <- lasso(d$event, "binomial", 2)
out$"elastic net" <- list(estimate = as.vector(coef(glmnet(X, d$count, "poisson", alpha = 0.4, lambda = 50 / 72, thresh = 1e-16))))
out$"lasso weights" <- list(estimate = as.vector(coef(glmnet(X, d$real, weights = d$w, lambda = 6 / sum(d$w), thresh = 1e-16))))
out$"lasso trials" <- list(estimate = as.vector(coef(glmnet(X, with(d, cbind(tries - wins, wins)), "binomial", lambda = 5 / sum(d$tries), thresh = 1e-16))))
exact <- lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-12))
mixed <- function(m) plain(m, p_value = coef(summary(m))[, 5], df = coef(summary(m))[, 3], log_likelihood = logLik(m),
                           term_p = anova(m, type = 2)[[6]], predicted = predict(m, new, allow.new.levels = TRUE),
                           variances = with(as.data.frame(VarCorr(m)), vcov[is.na(var2)]))
out$"random intercepts" <- mixed(m <- lmer(grown ~ x + g + (1 | firm), d, control = exact))
out$"mixed pairs" <- list(p_value = summary(pairs(emmeans(m, ~ g, lmer.df = "satterthwaite"), reverse = TRUE))$p.value)
out$"random slopes" <- mixed(lmer(grown ~ x + g + (x | firm), d, control = exact))
out$"scaled slopes" <- mixed(lmer(grown ~ x + g + (scale(x) | firm), d, control = exact))[c("estimate", "std_error", "variances")]
out$"nested" <- mixed(lmer(grown ~ x + g + (1 | firm / plot), d, control = exact))
out$"weighted" <- mixed(lmer(grown ~ x + g + (1 | firm), d, weights = w, control = exact))
numbers <- function(v) paste0("[", paste(sprintf("%.9g", v), collapse = ", "), "]")
entry <- function(one) paste0('    "', names(one), '": ', sapply(one, numbers), collapse = ",\n")
writeLines(c("{", paste0('  "', names(out), '": {\n', sapply(out, entry), "\n  }", collapse = ",\n"), "}"), "more_from_r.json")
