// Package stats sums up scores, in one way for the server, the command line and the pages.
package stats

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// Round6 rounds as scores are.
func Round6(value float64) float64 { return math.Round(value*1e6) / 1e6 }

// Mean is 0 for no values.
func Mean(values []float64) float64 {
	sum := 0.0
	for _, value := range values {
		sum += value
	}
	return Round6(sum / float64(max(len(values), 1)))
}

// Deviation is the sample's standard deviation.
func Deviation(values []float64) float64 {
	centre, squares := Mean(values), 0.0
	for _, value := range values {
		squares += (value - centre) * (value - centre)
	}
	return math.Sqrt(squares / float64(max(len(values)-1, 1)))
}

// students is the 95% interval for a mean, cut to the values' range. Fewer than two values say
// nothing about spread, and give the whole range.
func students(centre, deviation float64, count int, lowest, highest float64) [2]float64 {
	if count < 2 {
		return [2]float64{lowest, highest}
	}
	freedom := float64(count - 1)
	t := math.Sqrt(freedom * (1/mathext.InvRegIncBeta(freedom/2, 0.5, 0.05) - 1))
	margin := t * deviation / math.Sqrt(float64(count))
	return [2]float64{Round6(max(centre-margin, lowest)), Round6(min(centre+margin, highest))}
}

// roundingNoise is above any deviation that Round6 can give to equal values.
const roundingNoise = 1e-5

// interval is Student's, for values from lowest to 1. Where all are equal that would have no width, so it allows for as
// many worlds of another value as the sample could have missed, with a chance of 2.5% each way.
func interval(mean, deviation float64, count int, lowest float64) [2]float64 {
	if deviation > roundingNoise || count == 0 {
		return students(mean, deviation, count, lowest, 1)
	}
	unseen := 1 - math.Pow(0.025, 1/float64(count))
	return [2]float64{Round6(mean - unseen*(mean-lowest)), Round6(mean + unseen*(1-mean))}
}

// ScoreInterval is the 95% interval for a mean of scores.
func ScoreInterval(mean, deviation float64, count int) [2]float64 {
	return interval(mean, deviation, count, 0)
}

// differenceInterval is the 95% interval for a mean of differences between scores.
func differenceInterval(differences []float64) [2]float64 {
	if len(differences) < 2 {
		return [2]float64{-1, 1}
	}
	return interval(Mean(differences), Deviation(differences), len(differences), -1)
}

// MeanIfAny is nil for no values.
func MeanIfAny(values []float64) *float64 {
	if len(values) == 0 {
		return nil
	}
	return new(Mean(values))
}
