package server

import (
	"cmp"
	"context"
	"log/slog"
	"time"
)

func every(ctx context.Context, period time.Duration, do func(now time.Time)) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			do(now)
		}
	}
}

// expire runs on every replica. An episode may outstay its time by a tenth, or by a minute.
func (s *Server) expire(ctx context.Context, config Config) {
	idle, retention := config.IdleTimeout, cmp.Or(config.Retention, DefaultRetention)
	every(ctx, min(max(min(idle, retention)/10, time.Millisecond), time.Minute), func(now time.Time) {
		s.worlds.expire(now)
		if err := s.stored.Expire(ctx, now.Add(-idle), now.Add(-retention)); err != nil && ctx.Err() == nil {
			config.Logger.Error("cannot expire episodes", "cause", err)
		}
	})
}

// watchStore keeps readiness true to the store.
func (s *Server) watchStore(ctx context.Context, logger *slog.Logger) {
	wasUp := true
	s.metrics.storeUp.Set(1)
	every(ctx, time.Second, func(time.Time) {
		limited, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		err := s.stored.Ping(limited)
		switch {
		case ctx.Err() != nil || wasUp == (err == nil):
			return
		case err != nil:
			logger.Error("the store is down", "cause", err)
			s.metrics.storeUp.Set(0)
		default:
			logger.Info("the store is back")
			s.metrics.storeUp.Set(1)
		}
		wasUp = err == nil
		s.hub.SetReady(wasUp)
	})
}
