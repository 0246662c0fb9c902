function Get-Answer { ConvertTo-Packed (Get-Unmet $Request.Requires) }
