# Holds an environment to a monthly budget. Attach it to the environment.
# The amounts are estimates at list prices, and leave out whatever is not priced.
package groundplan

budget := 500

total := input.scope.others_monthly + input.cost.monthly_after

# A plan that adds no cost passes, so that an environment which is over its budget can still be changed.
adds_cost if input.cost.monthly_after > max([input.cost.monthly_before, input.monthly_before_recreate])

deny contains message if {
	adds_cost
	total > budget
	message := sprintf("%s would cost about $%d a month, and its budget is $%d.", [input.scope.path, ceil(total), budget])
}

deny contains "The environment has too many resources to add up. Give its parts budgets of their own." if {
	adds_cost
	not input.scope.complete
}

warn contains "Prices are missing, so the budget could not be checked in full." if input.cost.problem != null

warn contains sprintf("The budget does not cover what is not priced: %s.", [concat(", ", array.slice(input.cost.unpriced, 0, 5))]) if {
	input.cost.unpriced_count > 0
}

warn contains sprintf("%d resources have no estimate yet, so the budget leaves them out.", [input.scope.without_estimate]) if {
	adds_cost
	input.scope.without_estimate > 0
}
