"""What every model of similarity shares: parts, fitting, prediction and the fit."""
