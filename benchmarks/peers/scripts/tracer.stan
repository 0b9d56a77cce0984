// The default tracer, with the same priors and censoring, on Stan's hmm_marginal.
functions {
  // std_normal_lcdf has only an approximate derivative.
  real log_tail(real z) {
    return log(0.5 * erfc(z / sqrt2()));
  }
}
data {
  int<lower=1> rows, people;
  array[people] int<lower=1> lengths;
  row_vector<lower=0, upper=1>[rows] score;
  int<lower=0> zeros, ones;
  array[zeros] int at_zero;
  array[ones] int at_one;
  real<lower=0> sd_floor;
}
parameters {
  real<lower=0, upper=1> initial, learn, guess_mean;
  real<lower=0, upper=1 - guess_mean> slip_mean;
  real<lower=sd_floor> guess_sd, slip_sd;
}
model {
  target += beta_lpdf(learn | 1, 3) + beta_lpdf(guess_mean | 1, 2) - log1m(guess_mean);
  target += lognormal_lpdf([guess_sd, slip_sd] | log(0.2), 0.75)
            - 2 * lognormal_lccdf(sd_floor | log(0.2), 0.75);

  vector[2] centre = [guess_mean, 1 - slip_mean]';
  vector[2] width = [guess_sd, slip_sd]';
  matrix[2, rows] density;
  for (k in 1:2) {
    density[k] = -0.5 / square(width[k]) * square(score - centre[k]) - log(width[k] * sqrt(2 * pi()));
    density[k, at_zero] = rep_row_vector(log_tail(centre[k] / width[k]), zeros);
    density[k, at_one] = rep_row_vector(log_tail((1 - centre[k]) / width[k]), ones);
  }

  matrix[2, 2] transition = [[1 - learn, learn], [0, 1]];
  vector[2] first = [1 - initial, initial]';
  int start = 1;
  for (length in lengths) {
    target += hmm_marginal(block(density, 1, start, 2, length), transition, first);
    start += length;
  }
}
