package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim/internal/binance"
	"github.com/sluice/sluice/sim/internal/coinbase"
	"github.com/sluice/sluice/sim/internal/deribit"
	"github.com/sluice/sluice/sim/internal/dialect"
	"github.com/sluice/sluice/sim/internal/kraken"
	"github.com/sluice/sluice/sim/internal/prime"
)

// Profile names the dialect that a session is held to. All but Standard are written from a real
// venue's published text, and none was tried against the live venue.
type Profile string

// The dialects. The default is Standard.
const (
	Standard         Profile = "standard"
	BinanceSpot      Profile = "binance-spot"
	CoinbaseExchange Profile = "coinbase-exchange"
	CoinbasePrime    Profile = "coinbase-prime"
	Deribit          Profile = "deribit"
	KrakenSpot       Profile = "kraken-spot"
)

var dialects = map[Profile]dialect.Venue{
	Standard:         {Version: fix.FIX44, CompID: "EXCH", ClientCompID: "FIRM", Missed: dialect.Resent},
	BinanceSpot:      binance.Venue,
	CoinbaseExchange: coinbase.Venue,
	CoinbasePrime:    prime.Venue,
	Deribit:          deribit.Venue,
	KrakenSpot:       kraken.Venue,
}

// Profiles returns the names of all dialects.
func Profiles() []Profile { return slices.Sorted(maps.Keys(dialects)) }

func (p Profile) dialect() dialect.Venue { return dialects[cmp.Or(p, Standard)] }

// isReal reports whether p is the dialect of a real venue.
func (p Profile) isReal() bool { return p != "" && p != Standard }

// Client returns a client that this dialect accepts: with the venue's BeginString and CompID, and
// with sample credentials that protect nothing.
func (p Profile) Client() Client {
	d := p.dialect()
	rules := Rules{Profile: p, Version: d.Version, Credentials: Credentials(d.Sample)}
	return Client{CompID: d.ClientCompID, VenueCompID: d.CompID, Rules: rules}
}

// Credentials are what a venue has issued to a client, and checks its Logon against.
type Credentials struct {
	Key        string // the API key; at CoinbaseExchange the client's CompID stands for it
	Secret     string // as the venue issues it; for BinanceSpot either half of an Ed25519 key, in PEM
	Passphrase string // for the two Coinbase dialects
}

// Rules are the terms of one session.
type Rules struct {
	// Version and Throttle are for Standard. Any other Profile has its venue's version and limits.
	Version  fix.Version
	Throttle Throttle
	// Remember is how many ClOrdIDs that no longer name an open order are kept, for status requests
	// and to spot duplicates. The default is 100,000.
	Remember int

	Profile Profile
	// Tier chooses among a venue's levels of limits: starter, intermediate or pro for KrakenSpot,
	// and 4 to 1 for Deribit. The default is the lowest.
	Tier string
	// Account joins the sessions of one Profile that give the same name. They share what that venue
	// shares: orders, reports or limits. The first of them sets Tier and Remember. Standard has no
	// accounts, and shares limits by their name.
	Account string
	// Credentials that are left empty are the samples of [Profile.Client].
	Credentials Credentials
}

// Validate checks the settings that a user chooses by name or number.
func (r Rules) Validate() error {
	d, known := dialects[cmp.Or(r.Profile, Standard)]
	switch {
	case !known:
		return fmt.Errorf("profile %q: want one of %s", r.Profile, strings.Trim(fmt.Sprint(Profiles()), "[]"))
	case r.Tier != "" && d.Tiers == nil:
		return errors.New("this profile has no tiers")
	case r.Tier != "" && !slices.Contains(d.Tiers, r.Tier):
		return fmt.Errorf("tier %q: want one of %s", r.Tier, strings.Join(d.Tiers, " "))
	case r.Credentials.Secret != "" && d.CheckSecret != nil:
		return d.CheckSecret(r.Credentials.Secret)
	}
	return r.Throttle.Validate()
}

func (r Rules) credentials() dialect.Credentials {
	sample := r.Profile.dialect().Sample
	return dialect.Credentials{
		Key:        cmp.Or(r.Credentials.Key, sample.Key),
		Secret:     cmp.Or(r.Credentials.Secret, sample.Secret),
		Passphrase: cmp.Or(r.Credentials.Passphrase, sample.Passphrase),
	}
}
