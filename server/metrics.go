package server

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/postmortem/postmortem/internal/serving/inflight"
)

type metrics struct {
	handler                   http.Handler
	calls, operations, graded *prometheus.CounterVec
	seconds                   *prometheus.HistogramVec
	storeUp                   prometheus.Gauge
}

func newMetrics(worlds *worldCache, inFlight *inflight.Budget) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	made := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return made.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help string, value func() int) {
		made.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value()) })
	}
	gauge("postmortem_world_cache_bytes", "Memory held by cached worlds.", worlds.size)
	gauge("postmortem_world_cache_packed_bytes", "The part of that held by packed worlds.", worlds.packedSize)
	gauge("postmortem_world_cache_limit_bytes", "The most that cached worlds may hold.", func() int { return worlds.limits.total })
	gauge("postmortem_in_flight_bytes", "Memory held by requests and replies on their way.", inFlight.Held)
	made.NewCounterFunc(prometheus.CounterOpts{Name: "postmortem_world_rebuilds_total", Help: "Steps that had to make an evicted world again."},
		func() float64 { return float64(worlds.rebuilds.Load()) })
	return &metrics{
		handler:    promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		calls:      counter("postmortem_calls_total", "Calls on any transport, by gRPC status.", "tenant", "method", "code"),
		operations: counter("postmortem_operations_total", "Stored resets, steps and closes.", "tenant", "kind"),
		graded:     counter("postmortem_episodes_graded_total", "Episodes played to their end.", "tenant", "task"),
		seconds: made.NewHistogramVec(prometheus.HistogramOpts{
			Name: "postmortem_call_seconds", Help: "Time taken by calls that are not streams.", Buckets: prometheus.ExponentialBuckets(0.0001, 3, 12),
		}, []string{"method"}),
		storeUp: made.NewGauge(prometheus.GaugeOpts{Name: "postmortem_store_up", Help: "1 if the store answered its last check."}),
	}
}
