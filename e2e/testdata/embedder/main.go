// Embedder opens a gateway, first as usual and then with an untested engine allowed.
package main

import (
	"fmt"
	"log"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway"
)

func main() {
	cfg, err := config.Load("sluice.toml")
	if err != nil {
		log.Fatal(err)
	}
	for _, allow := range []bool{false, true} {
		g, err := gateway.Open(cfg, gateway.Options{AllowUntestedEngine: allow})
		if err == nil {
			err = g.Close()
		}
		fmt.Printf("allowed %t: %v\n", allow, err)
	}
}
