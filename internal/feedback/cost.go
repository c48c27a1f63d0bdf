package feedback

import "fmt"

// Dollars writes an amount of US dollars. Only nothing reads $0.00.
func Dollars(usd float64) string {
	if usd > 0 && usd < 0.005 {
		return "under $0.01"
	}
	return fmt.Sprintf("$%.2f", usd)
}

// Spending says what agents have cost, where some may have reported no cost. It is empty if none has worked.
func Spending(knownUSD float64, someUnknown bool) string {
	switch {
	case knownUSD >= 0.005 && someUnknown:
		return "at least " + Dollars(knownUSD)
	case someUnknown:
		return "cost unknown"
	case knownUSD > 0:
		return Dollars(knownUSD)
	}
	return ""
}
