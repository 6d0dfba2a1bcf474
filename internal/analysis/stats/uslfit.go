package stats

import (
	"math"

	"gonum.org/v1/gonum/mat"
)

// params is alpha, beta and gamma.
type params [3]float64

const (
	alpha = iota
	beta
	gamma
)

// negligible is a sum of squares that is only rounding, when the highest throughput is 1.
const negligible = 1e-10

func (p params) denominator(n float64) float64 { return 1 + p[alpha]*(n-1) + p[beta]*n*(n-1) }

func (p params) at(n float64) float64 { return p[gamma] * n / p.denominator(n) }

func (p params) allowed() bool {
	return p[alpha] >= 0 && p[alpha] <= 1 && p[beta] >= 0 && p[gamma] > 0
}

// curve is the points to fit.
type curve []Point

// fit finds the least sum of squares within the bounds. That lies either inside
// them or on one of their faces, so it solves each face unconstrained and keeps
// the best answer that is allowed. Faces with fewer free parameters come first
// and win ties, so that rounding never invents a peak.
func (c curve) fit() (best params, least float64) {
	least = math.Inf(1)
	var top float64
	for _, p := range c {
		top = max(top, p.N)
	}
	alphas := []float64{0.1 / max(top, 1), 0.03, 0.5}
	betas := []float64{0.01 / (top * top), 1 / (top * top), 100 / (top * top)}
	for _, face := range []struct {
		free          []int
		alphas, betas []float64
	}{
		{[]int{gamma}, []float64{0, 1}, []float64{0}},
		{[]int{alpha, gamma}, alphas, []float64{0}},
		{[]int{beta, gamma}, []float64{0, 1}, betas},
		{[]int{alpha, beta, gamma}, alphas, betas},
	} {
		for _, a := range face.alphas {
			for _, b := range face.betas {
				p, sse := c.descend(c.start(a, b), face.free)
				if p.allowed() && sse < least-negligible {
					best, least = p, sse
				}
			}
		}
	}
	return best, least
}

// start completes a guess with the best gamma for it, in which the law is linear.
func (c curve) start(a, b float64) params {
	p := params{a, b, 1}
	var xy, xx float64
	for _, point := range c {
		x := p.at(point.N)
		xy, xx = xy+x*point.Throughput, xx+x*x
	}
	p[gamma] = xy / xx
	return p
}

// descend runs Levenberg-Marquardt on the free parameters.
func (c curve) descend(p params, free []int) (params, float64) {
	sse := c.squares(p)
	for damping, i := 1e-3, 0; i < 500 && damping < 1e12; i++ {
		normal, slope, scale := c.normalEquations(p, free)
		for k := range free {
			normal.SetSym(k, k, 1+damping)
		}
		var chol mat.Cholesky
		var step mat.VecDense
		if !chol.Factorize(normal) || chol.SolveVecTo(&step, slope) != nil {
			damping *= 10
			continue
		}
		next := p
		for k, which := range free {
			next[which] += step.AtVec(k) / scale[k]
		}
		if s := c.squares(next); s < sse {
			p, sse, damping = next, s, damping/10
		} else {
			damping *= 10
		}
	}
	return p, sse
}

// squares is the sum of squared residuals; infinite where the curve has a pole.
func (c curve) squares(p params) float64 {
	var sum float64
	for _, point := range c {
		if !(p.denominator(point.N) > 0) {
			return math.Inf(1)
		}
		r := point.Throughput - p.at(point.N)
		sum += r * r
	}
	return sum
}

// normalEquations gives J'J and J'r, with each column of the Jacobian J divided
// by its length, scale: beta may be a millionth of alpha.
func (c curve) normalEquations(p params, free []int) (normal *mat.SymDense, slope *mat.VecDense, scale []float64) {
	jacobian := mat.NewDense(len(c), len(free), nil)
	residuals := mat.NewVecDense(len(c), nil)
	for i, point := range c {
		n, x, d := point.N, p.at(point.N), p.denominator(point.N)
		partial := params{-x * (n - 1) / d, -x * n * (n - 1) / d, n / d}
		for k, which := range free {
			jacobian.Set(i, k, partial[which])
		}
		residuals.SetVec(i, point.Throughput-x)
	}
	for k := range free {
		scale = append(scale, mat.Norm(jacobian.ColView(k), 2))
	}
	jacobian.Apply(func(_, k int, v float64) float64 { return v / scale[k] }, jacobian)
	normal, slope = &mat.SymDense{}, &mat.VecDense{}
	normal.SymOuterK(1, jacobian.T())
	slope.MulVec(jacobian.T(), residuals)
	return normal, slope, scale
}

// covariance is that of the three parameters, or nil if the points do not determine it.
func (c curve) covariance(p params, sse float64) *mat.SymDense {
	if len(c) <= len(p) {
		return nil
	}
	normal, _, scale := c.normalEquations(p, []int{alpha, beta, gamma})
	var chol mat.Cholesky
	var cov mat.SymDense
	if !chol.Factorize(normal) || chol.InverseTo(&cov) != nil {
		return nil
	}
	variance := sse / float64(len(c)-len(p))
	for i := range p {
		for j := i; j < len(p); j++ {
			cov.SetSym(i, j, cov.At(i, j)*variance/(scale[i]*scale[j]))
		}
	}
	return &cov
}

// variation is the sum of squares about the mean throughput.
func (c curve) variation() float64 {
	var mean, sum float64
	for _, p := range c {
		mean += p.Throughput / float64(len(c))
	}
	for _, p := range c {
		sum += (p.Throughput - mean) * (p.Throughput - mean)
	}
	return sum
}
