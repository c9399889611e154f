//go:build !linux

package ratelimit

func preferHugePages([]row) {}
