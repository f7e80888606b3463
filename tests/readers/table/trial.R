# Writes trial.rds. It needs the package haven.
d <- data.frame(y = c(1.5, NA, 3), n = c(1L, NA, 3L), arm = factor(c("placebo", "drug", NA), levels = c("placebo", "drug")), s = c("Zürich", NA, "b"), ok = c(TRUE, NA, FALSE), day = as.Date(c("2024-01-31", NA, "1950-02-01")), at = as.POSIXct(c("2024-01-31 10:00", NA, "2024-07-01 10:00"), tz = "Europe/Zurich"), i = 1:3, dose = factor(c(10, 5, 10)))
attr(d$y, "label") <- "Weight gain"
d$sex <- haven::labelled_spss(c(2, 1, 9), c(woman = 1, man = 2, refused = 9), na_values = 9, label = "Sex")
d$side <- haven::labelled(c("R", "L", "R"), c(left = "L", right = "R"))
d$z <- c(1i, 2, 3)
d$l <- list(1, 2, 3)
saveRDS(d, "trial.rds")
