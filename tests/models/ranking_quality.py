from app.models.judging import Exam


def held_out_ndcg(model, train, test, context):
    """The mean NDCG@10 of a model fitted to `train`; 0 if no user has rows in both parts."""
    ndcg = Exam.held_out(train, test).sit(model, context).ndcg
    return float(ndcg.mean()) if len(ndcg) else 0.0
