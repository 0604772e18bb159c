package store

import (
	"context"
	"crypto/rand"
	"errors"
)

// checkBytes is more than most writes take, so that a nearly full disk does not pass.
const checkBytes = 1 << 20

// noteWrite passes on a write's error, and remembers a failure for Ping.
func (d *database) noteWrite(err error) error {
	if errors.Is(err, ErrUnavailable) {
		d.writeFailed.Store(true)
	}
	return err
}

// Ping tries a write too, from when one has failed until one works. A full disk can still be read.
func (d *database) Ping(ctx context.Context) error {
	if _, err := queryAll(ctx, d, scanValue[int], `SELECT 1 FROM tenants LIMIT 1`); err != nil {
		return err
	}
	if !d.writeFailed.Load() {
		return nil
	}
	filler := make([]byte, checkBytes)
	_, _ = rand.Read(filler) // so that it cannot be compressed
	if _, err := d.exec(ctx, `INSERT INTO write_checks (filler) VALUES ($1)`, filler); err != nil {
		return err
	}
	if _, err := d.exec(ctx, `DELETE FROM write_checks`); err != nil {
		return err
	}
	d.writeFailed.Store(false)
	return nil
}
