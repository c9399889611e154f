package session

import (
	"maps"
	"strconv"
	"time"

	"github.com/quickfixgo/quickfix"
	"github.com/quickfixgo/quickfix/config"
)

const usualHeartbeat = 30 // seconds

// engineSettings returns the session as the engine must see it.
func (c *Config) engineSettings(qualifier int64) *quickfix.SessionSettings {
	all := map[string]string{
		config.BeginString:      string(c.Version),
		config.DefaultApplVerID: c.ApplVerID,
		config.SenderCompID:     c.Sender,
		config.SenderSubID:      c.SenderSub,
		config.SenderLocationID: c.SenderLoc,
		config.TargetCompID:     c.Target,
		config.TargetSubID:      c.TargetSub,
		config.TargetLocationID: c.TargetLoc,
		config.SessionQualifier: strconv.FormatInt(qualifier, 10),
	}
	maps.Copy(all, c.Settings)
	// The engine would write one too many in 789, and lose a report. The session does it instead.
	delete(all, config.EnableNextExpectedMsgSeqNum)

	settings := quickfix.NewSessionSettings()
	for key, value := range all {
		if value != "" {
			settings.Set(key, value)
		}
	}
	return settings
}

// The session itself follows these of the engine's settings.

func (c *Config) sendsNextExpected() bool {
	return c.Settings[config.EnableNextExpectedMsgSeqNum] == "Y"
}

// maxLatency returns how far a SendingTime(52) may be from the clock, or 0 if that is not checked.
func (c *Config) maxLatency() time.Duration {
	if c.Settings[config.CheckLatency] == "N" {
		return 0
	}
	return c.duration(config.MaxLatency, 2*time.Minute)
}

func (c *Config) reconnectInterval() time.Duration {
	return c.duration(config.ReconnectInterval, 2*time.Second)
}

func (c *Config) logonTimeout() time.Duration {
	return c.duration(config.LogonTimeout, 10*time.Second)
}

// duration reads a setting that is given in whole seconds, or with a unit.
func (c *Config) duration(key string, usual time.Duration) time.Duration {
	if seconds, err := strconv.Atoi(c.Settings[key]); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if d, err := time.ParseDuration(c.Settings[key]); err == nil {
		return d
	}
	return usual
}
