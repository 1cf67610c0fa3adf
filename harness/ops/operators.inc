// One line for each operator: the namespace, and folder, whose `spec()` describes it.
// Append only: stored reports hold an operator's position in this list.
BAGCHECK_OPERATOR(embedding_bag)
BAGCHECK_OPERATOR(embedding)
BAGCHECK_OPERATOR(index_select)
BAGCHECK_OPERATOR(quantized_embedding_bag)
BAGCHECK_OPERATOR(quantized_embedding)
BAGCHECK_OPERATOR(table_batched_embedding_bag)
BAGCHECK_OPERATOR(sharded_embedding)
